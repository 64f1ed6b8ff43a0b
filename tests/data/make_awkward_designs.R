# Writes awkward_designs.json: a small synthetic two-stage sample, and survey's answers for it.
library(survey)
set.seed(12)
d <- expand.grid(row = 1:2, ssu = 1:3, psu = 1:3, stratum = 1:5)
d <- d[!(d$psu == 1 & d$stratum <= 2 & d$ssu > 1), ]
d$x <- round(rnorm(nrow(d)), 3)
d$y <- round(d$x + rnorm(nrow(d)), 3)
d$w <- round(runif(nrow(d), 1, 3), 2)
d$size <- 4 + 2 * d$stratum
d$size2 <- 5 + d$psu
d$fraction <- (d$stratum - 1) / 10
d$lone <- ifelse(d$stratum == 1, 1, d$psu)
d$zeroed <- d$w * (d$stratum != 3)

case <- function(weights, design, rule = "adjust") {
  options(survey.lonely.psu = rule)
  named <- function(keys) reformulate(unlist(design[intersect(keys, names(design))]))
  made <- svydesign(
    ids = named(c("psu", "ssu")), strata = ~stratum, nest = TRUE, data = d,
    weights = if (!is.null(weights)) reformulate(weights),
    fpc = if (!is.null(design$fpc)) named(c("fpc", "fpc2"))
  )
  fit <- suppressWarnings(svyglm(y ~ x, made))
  Filter(Negate(is.null), list(
    weights = weights, design = c(design, strata = "stratum", lonely_psu = rule),
    params = unname(coef(fit)), bse = unname(SE(fit))
  ))
}
stages <- list(psu = "psu", ssu = "ssu", fpc = "size", fpc2 = "size2")
cases <- list(
  "weights from fpc" = case(NULL, list(psu = "psu", fpc = "size")),
  "weights from two stages" = case(NULL, stages, "certainty"),
  "a fraction of zero" = case("w", list(psu = "psu", fpc = "fraction")),
  "lonely in the second stage" = case("w", stages),
  "average with an empty stratum" = case("zeroed", list(psu = "lone"), "average")
)
jsonlite::write_json(list(data = as.list(d), cases = cases), "awkward_designs.json", digits = NA, auto_unbox = TRUE)
