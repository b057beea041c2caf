"""The records of readers and of writers, under one name."""

from relumax.formats.loaded import Loaded as Loaded
from relumax.formats.loaded import MaxNetwork as MaxNetwork
from relumax.formats.loaded import OnnxEnds as OnnxEnds
from relumax.formats.loaded import OnnxTensor as OnnxTensor
from relumax.formats.loaded import Opaque as Opaque
from relumax.formats.storage import Claim as Claim
from relumax.formats.storage import Dtype as Dtype
from relumax.formats.storage import Layout as Layout
from relumax.formats.storage import Move as Move
from relumax.formats.storage import PlanStep as PlanStep
from relumax.formats.storage import Rounding as Rounding
from relumax.formats.storage import Storage as Storage
from relumax.formats.storage import Written as Written

Step = PlanStep
