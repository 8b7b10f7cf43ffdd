"""An ordinary lingam script. Only the call to `register` and the argument `method=` are new."""

import lingam

from rootscreen_plugin import evaluate, register, simulate

register()

truth = simulate("hub-effects", n_features=100, n_samples=2000, seed=0)
model = lingam.DirectLiNGAM(random_state=0, method="rootscreen").fit(truth.data)
print("SHD:", evaluate(truth, model).shd)

result = model.bootstrap(truth.data, n_sampling=20)
print("Most frequent edges:", result.get_causal_direction_counts(n_directions=3))
