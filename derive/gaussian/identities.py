"""The identities of the engine, in the words that `--steps` shows."""

from enum import Enum


class Identity(Enum):
    ABSORB = "A Gaussian or exponential factor is absorbed into the measure: C → (1 + CA)⁻¹C."
    PIN = "A δ function, or the slope of a step or an erf, conditions the other fields on its argument."
    STEIN = "Powers are removed by Stein's lemma: ⟨x_a F⟩ = m_a⟨F⟩ + Σ_b C_ab ⟨∂_b F⟩."
    NOISE = "Each erf or H is a step of a noisier field."
    PARALLEL = "Steps of fully correlated fields are merged into one."
    ORTHANT = "A product of steps is an orthant probability: H for one, arcsin or Φ2 for two."
    WAVE = "A product of sines and cosines is a sum of cosines, and ⟨cos ℓ⟩ = exp(−Var ℓ/2) cos⟨ℓ⟩."
    INTEGRAL = "A factor with no closed form stays a Gaussian integral, done by quadrature."
