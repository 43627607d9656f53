"""Measurements, as ratios from one run. All traffic stays on this machine."""
