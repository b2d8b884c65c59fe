id: ltssei_slicer
label: Window Slicer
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
- id: step
  label: Step
  dtype: int
  default: 4000
- id: sample_rate
  label: Sample rate
  dtype: real
  default: samp_rate
- id: bursts
  label: Mode
  dtype: enum
  options: ['False', 'True']
  option_labels: [Continuous, Bursts]
- id: threshold_db
  label: Threshold (dB)
  dtype: real
  default: 8
  hide: ${ 'none' if bursts == 'True' else 'all' }
- id: gap
  label: Longest gap
  dtype: int
  default: 64
  hide: ${ 'none' if bursts == 'True' else 'all' }
- id: reject_noise
  label: Reject noise
  dtype: bool
  default: 'True'
  hide: ${ 'part' if bursts == 'True' else 'all' }
- id: offset
  label: Channel offset (Hz)
  dtype: real
  default: 0
  hide: ${ 'none' if offset else 'part' }
- id: decimation
  label: Decimation
  dtype: int
  default: 1
  hide: ${ 'none' if decimation > 1 else 'part' }

inputs:
- dtype: ${type}

outputs:
- label: windows
  dtype: ${type}
  vlen: ${window}
- label: info
  dtype: byte
  vlen: 64

asserts:
- ${ 32 <= window <= 65536 }
- ${ step > 0 }
- ${ sample_rate > 0 or offset == 0 }

templates:
  imports: from gnuradio import ltssei
  make: >-
    ltssei.slicer(${window}, ${step}, ${sample_rate}, real=${type.real}, bursts=${bursts},
    threshold_db=${threshold_db}, gap=${gap}, reject_noise=${reject_noise},
    channel_offset=${offset} / (${sample_rate} or 1), decimation=${decimation})

documentation: |-
  Cuts a stream into windows, one every Step samples. They overlap if Step is the shorter.

  In burst mode it follows the noise floor and cuts only where the power is Threshold above it. A silence up to Longest gap does not end a burst; raise that for on-off keying. Reject noise passes over stretches of broadband noise; turn it off for signals that fill the band.

  Channel offset and Decimation take a narrow channel out of the stream first. Lengths count samples after that.

  info holds a 64-byte record for each window: its position, burst, power, time and frequency. No window spans an rx_time, rx_freq or rx_rate tag.

file_format: 1
