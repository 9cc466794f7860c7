"""DULC: Revisiting Interpolation for Noisy Label Correction (Xu et al., AAAI 2025)."""
