# The public names. Type checkers read this file, and so does `__init__.py`, which loads each on first use.
from . import distributed as distributed
from .bayes.bernoulli import BernoulliNB as BernoulliNB
from .bayes.categorical import CategoricalNB as CategoricalNB
from .bayes.complement import ComplementNB as ComplementNB
from .bayes.gaussian import GaussianNB as GaussianNB
from .bayes.mixed import MixedNB as MixedNB
from .bayes.multinomial import MultinomialNB as MultinomialNB
from .neighbors.bayes_error import bayes_error_bounds as bayes_error_bounds
from .neighbors.choose_k import KNeighborsClassifierCV as KNeighborsClassifierCV
from .neighbors.classifiers import KNeighborsClassifier as KNeighborsClassifier
from .neighbors.classifiers import RadiusNeighborsClassifier as RadiusNeighborsClassifier
from .neighbors.kdtree import KDTree as KDTree
from .neighbors.regressors import KNeighborsRegressor as KNeighborsRegressor
from .neighbors.regressors import RadiusNeighborsRegressor as RadiusNeighborsRegressor
from .neighbors.textbook import TextbookKDTree as TextbookKDTree
from .neighbors.unsupervised import KNeighborsTransformer as KNeighborsTransformer
from .neighbors.unsupervised import NearestNeighbors as NearestNeighbors
from .perceptron.bound import mistake_bound as mistake_bound
from .perceptron.descent import gradient_descent as gradient_descent
from .perceptron.dual import DualPerceptron as DualPerceptron
from .perceptron.primal import Perceptron as Perceptron
from .tables.batched import scan_table as scan_table
from .tables.classifier import TableClassifier as TableClassifier
from .tables.model_file import load as load
from .tables.model_file import save as save
from .tables.reading import read_table as read_table

__version__: str
