# The worked example of Gische, West and Voelkle (2021), from the parameters in their Tables 1 and 5.
name: glucose
title: Forecasting blood glucose after a dose of insulin

forecast:
  variables: {x: [x1, x2, x3, x4], y: [y1, y2, y3, y4]}
  labels: {x: insulin, y: glucose}
  units: {x: mcIU/ml, y: mg/dl}

  # In place of data. Means and intercepts are left at zero: both variables are centred.
  parameters:
    # c_ab is the effect of b on a, one wave later.
    c_xx: 0.05
    c_xy: 0.4
    c_yx: -0.6
    c_yy: 1.2
    psi_xx: 20
    psi_yy: 40
    psi_x1x1: 131.76
    psi_x1y1: 254.12
    psi_y1y1: 632.94
    # The random intercepts: their effects on the first wave, and their covariances.
    c_x1_etax: -4
    c_x1_etay: 8
    c_y1_etax: -12
    c_y1_etay: 19
    psi_etax_etax: 5
    psi_etax_etay: 2.5
    psi_etay_etay: 10

  questions:
    # The article starts with a population whose members are all alike...
    - {name: dose, do: {x2: 11.48}, versus: {x2: 0}, outcome: y3, range: [-40, 80], homogeneous: true}
    - {name: both, do: {x2: 11.48, y2: 0}, outcome: y3, range: [-40, 80], homogeneous: true}
    # ...and then lets them differ.
    - {name: personal, do: {x2: 26.30}, versus: {x2: 0}, outcome: y3, range: [-40, 80]}

  people:
    - {name: Amy, intercepts: {x: -2.24, y: -3.16}}
    - {name: Joe, intercepts: {x: 0, y: 0}}
    - {name: Sam, intercepts: {x: 2.24, y: 3.16}}

report:
  people: patients
  abstract: >-
    This paper recomputes the worked example of Gische, West and Voelkle (2021) from its published
    parameters. Insulin and glucose are measured from their population means. The example is a
    model for teaching, and gives no medical advice.
