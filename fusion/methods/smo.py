"""Bach, Lanckriet and Jordan's support kernel machine."""

from fusion.methods.keys import keyed
from fusion.methods.simplex import Simplex
from fusion.methods.svm_losses import PairwiseClassifier
from fusion.solvers.conic_smo import learn_by_smo
from fusion.solvers.mkl import Learned, Machines


@keyed
class SMO(Simplex, PairwiseClassifier):
    """SVMs with sparse kernel weights, found together with them by steps on pairs in the smoothed conic dual."""

    def _learn(self, machines: Machines) -> Learned:
        return learn_by_smo(machines, self.tol, self.max_iter)
