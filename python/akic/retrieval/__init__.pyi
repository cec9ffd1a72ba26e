from ._feedback import FeedbackSearch as FeedbackSearch
from ._index import Index as Index
from ._indexing import build_index as build_index
from ._indexing import search_recipe as search_recipe
