from ._distances import pairwise_distances as pairwise_distances
from ._distances import pairwise_kernels as pairwise_kernels
