# Fit the panel model, then put the questions to it, so that a new question refits nothing.

from gapcast.forecasting.settings import Inquiry, Panel

PANEL_SAMPLE = {"sample": rules.forecast_sample.output.sample} if study.forecast.columns else {}
PERSONAL = ("people", "person_intercepts")


def forecast_tables(**descriptions):
    return {
        name: artifact(f"forecast/{name}.csv", text, person_level=name in PERSONAL)
        for name, text in descriptions.items()
    }


rule panel_model:
    input:
        **PANEL_SAMPLE,
    output:
        **forecast_tables(
            parameters="The parameters of the panel model.",
            fit="How well the panel model fits.",
            models="The fit of the study's panel model beside that of its alternatives.",
            linearity="Tests for curvature in the panel model's errors.",
            linearity_bins="The panel model's mean error at each level of the previous wave.",
        ),
        saved=artifact("forecast/models.json", "Each panel model, with its sampling covariance."),
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        step(
            "panel_model.py",
            "Fit the panel model" if PANEL_SAMPLE else "Check the panel model's parameters",
            only(study.forecast, *Panel.model_fields),
        ),
    shell:
        RUN


rule forecast:
    input:
        **PANEL_SAMPLE,
        saved=rules.panel_model.output.saved,
    output:
        **forecast_tables(
            forecasts="Forecasts of each intervention, beside predictions from seeing its levels.",
            details="Slopes, comparison levels and outcomes without intervention.",
            specifications="Each question's effect under each panel model.",
            adjustment_sets="The minimal adjustment sets of each question.",
            named_people="Forecasts for the people whom the study names.",
            people_summary="Means and percentiles of the person-specific forecasts.",
            people_histogram="Histograms of the person-specific forecasts.",
            people="Each person's forecast and optimal level, from their own history.",
            person_intercepts="Each person's random intercepts, given all of their values.",
        ),
    resources:
        mem_mb=4000,
        runtime=30,
    params:
        step(
            "forecast.py",
            "Forecast the interventions",
            only(study.forecast, *Inquiry.model_fields),
        ),
    shell:
        RUN
