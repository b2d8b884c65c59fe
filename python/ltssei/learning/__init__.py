"""Networks, losses, methods, the trainer, and the recipes built on them. Needs no GNU Radio."""
