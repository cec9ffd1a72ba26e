"""What every image model shares: streamed prediction, evaluation, and the estimator face."""
