from .api.ablate import ablate as ablate
from .api.audit import audit as audit
from .api.chips import cut_chips as cut_chips
from .api.crossvalidate import crossvalidate as crossvalidate
from .api.demo import demo as demo
from .api.discover import discover as discover
from .api.evaluate import evaluate as evaluate
from .api.explain import explain as explain
from .api.export import export as export
from .api.info import info as info
from .api.monitor import monitor as monitor
from .api.predict import predict as predict
from .api.review import review as review
from .api.scan import list_passes as list_passes
from .api.scan import scan as scan
from .api.simulate import simulate_scenes as simulate_scenes
from .api.sources import sources as sources
from .api.summarise import summarise as summarise
from .api.train import train as train
from .chips.chip import Chip as Chip
from .errors import SeaglintError as SeaglintError
from .errors import UsageError as UsageError
from .model.model import Model as Model
from .model.store.folder import load as load
from .results import Prediction as Prediction
from .studies.evaluate.study import Evaluation as Evaluation

__version__: str
