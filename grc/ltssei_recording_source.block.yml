id: ltssei_recording_source
label: Recording Source
category: "[LTS-SEI]"
flags: [python, throttle]

parameters:
- id: path
  label: File or folder
  dtype: file_open
- id: type
  label: Sample type
  dtype: enum
  options: [complex, float]
  option_labels: [Complex, Real]
  option_attributes:
    real: [False, True]
  hide: part
- id: pace
  label: Play in real time
  dtype: bool
  default: 'False'
- id: repeat
  label: Repeat
  dtype: bool
  default: 'False'
- id: sample_rate
  label: Rate, if unstated
  dtype: real
  default: 0
  hide: part

outputs:
- dtype: ${type}

asserts:
- ${ len(path) > 0 }

templates:
  imports: |-
    from gnuradio import ltssei
    ltssei.fail_at_exit()
  make: ltssei.recording_source(${path}, ${pace}, ${repeat}, ${sample_rate})

documentation: |-
  Plays SigMF, raw IQ, WAV, NumPy and MATLAB recordings: one file, or all in a folder.

  It tags the start of each recording and capture with its rate, frequency and time, so that no window spans two of them and a wrong sample rate is caught.

file_format: 1
