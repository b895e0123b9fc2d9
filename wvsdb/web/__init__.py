"""The site that `wvsdb serve` runs: search, stars, labelling, models, releases and cone search."""
