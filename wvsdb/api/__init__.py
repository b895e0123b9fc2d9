"""The Python interface: results as astropy Tables."""
