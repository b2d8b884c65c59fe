"""The model file, the inference engine and decisions. Nothing here imports torch."""
