from .faces import read_faces as read_faces
from .lineups import read as read
from .lineups import read_design as read_design
from .scoring import score as score
