"""From texts to answers: scorers and their cache, thresholds and exports."""
