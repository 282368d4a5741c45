"""Pictures of hidden Markov models."""

from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.views.chain import state_diagram
from pgm.views.dynamic import dynamic_scene
from pgm.views.static import VIEWS
from pgm.views.trellis import Chain, trellis


def hmm_scene(model: Chain, options: Options) -> Scene:
    """Return an HMM as any dynamic network, as its "trellis", or as its hidden "states"."""
    options.check_view(*VIEWS, "filtered", "trellis", "states")
    options.refuse("policy", of="an HMM")
    if options.show == "states":
        return state_diagram(model, options)
    if options.show == "trellis":
        return trellis(model, options)
    return dynamic_scene(model, options, shaded=model.variables[1:])
