"""Simulated WISE light curves with their truth. Start from `field.simulate_field`."""
