"""`hf:` models, which transformers runs in this process. Torch is loaded at the first call."""
