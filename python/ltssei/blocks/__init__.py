"""Adapters between GNU Radio and the rest. Only this folder imports GNU Radio."""
