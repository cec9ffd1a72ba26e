from ._estimator import ImageClassifier as ImageClassifier
from ._estimator import ImageRegressor as ImageRegressor
from ._trainer import Trainer as Trainer
