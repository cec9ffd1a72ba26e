from ._estimator import ImageClassifier as ImageClassifier
from ._estimator import ImageRegressor as ImageRegressor
from ._planning import Planner as Planner
