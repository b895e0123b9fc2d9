"""Forecasts of light curves, their back-tests, and the importance periodogram."""
