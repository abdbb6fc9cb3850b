"""What is predicted (`Task`), and how predictions are judged (`Metric`)."""
