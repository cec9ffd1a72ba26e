from ._estimator import ImageClassifier as ImageClassifier
