"""Backbones, their CPU and GPU runtimes, and neighbours."""
