"""IQ files in and out, labelled sets, and cutting them into windows."""
