"""What any paper's experiments may use: random laws, attacks and estimators."""
