# The simulation study of Park, Lee and Quintana, with further designs. docs/simulation.md
# describes each design. For a quick look, set `samples: 20`: more samples later reuse full chunks.
name: simulation
title: Bias, coverage and regret in decompositions over time-varying mediators

simulation:
  designs:
    - article             # the article's design for the ICDE and the IIE
    - article_ice         # the article's design for the ICE
    - no_effect
    - strong_confounding
    - wrong_propensity
    - wrong_outcome
    - binary_outcome
    - three_stages
    - smooth
  n: [500, 2000]
  n_by_design: {smooth: [2000, 10000]}
  samples: 500
  replicates: 100         # resamples behind each sample's intervals
