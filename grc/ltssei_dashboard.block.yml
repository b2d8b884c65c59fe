id: ltssei_dashboard
label: QT GUI Emitter Dashboard
category: "[LTS-SEI]"
flags: [python]

parameters:
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  hide: part

inputs:
- domain: message
  id: decisions
  optional: true
- domain: message
  id: status
  optional: true

templates:
  imports: from gnuradio import ltssei
  make: |-
    <% win = 'self._%s_win' % id %>\
    ltssei.dashboard()
    ${win} = self.${id}.widget
    ${gui_hint() % win}

documentation: |-
  Shows the present emitter, each emitter's confidence and the drift. Connect the two ports to those of the same names on an Emitter Identifier.

file_format: 1
