"""The analyses that take any table of lineups, each with its main column."""

from sdtjax import lineup

ANALYSES = {
    lineup.roc: "hit_rate",
    lineup.partial_auc: "pauc",
    lineup.diagnosticity: "ratio",
    lineup.rates: "rate",
    lineup.cac: "accuracy",
    lineup.posterior_guilt: "guilt",
    lineup.information_gain: "bits",
}
