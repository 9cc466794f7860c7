"""Directional Label Diffusion (Hou et al., CVPR 2025). Equation numbers are the paper's."""
