id: ltssei_normalizer
label: Window Normalizer
category: "[LTS-SEI]"
flags: [python]

parameters:
- id: type
  label: Sample type
  dtype: enum
  options: [complex, float]
  option_labels: [Complex, Real]
  option_attributes:
    real: [False, True]
  hide: part
- id: window
  label: Window
  dtype: int
  default: 4000

inputs:
- dtype: ${type}
  vlen: ${window}

outputs:
- dtype: ${type}
  vlen: ${window}

asserts:
- ${ 32 <= window <= 65536 }

templates:
  imports: from gnuradio import ltssei
  make: ltssei.normalizer(${window}, ${type.real})

documentation: |-
  Subtracts each window's mean and divides by its deviation. I and Q share one deviation, which keeps their gain imbalance.

  A window that is constant, or holds a NaN or an infinity, comes out as all NaN, and the classifier calls it unknown.

file_format: 1
