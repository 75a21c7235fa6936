# Rscript lme4_ranking.R DATA.csv FAMILY [precise]
#
# Regresses `certainty` on each standardised predictor in the file, and on none, with a random
# intercept for each of `participant`, `condition` and `sequence` that the file has. Prints the
# fits as CSV.
# `precise` is for reference values; without it lme4 runs as a lab would run it for speed.
suppressMessages(library(lme4))
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1], stringsAsFactors = TRUE)
precise <- length(arguments) > 2
factors <- intersect(c("participant", "condition", "sequence"), names(data))
predictors <- c(setdiff(names(data), c(factors, "certainty")), "intercept_only")

fit <- function(formula) {
  if (arguments[2] == "linear") {
    control <- if (precise) lmerControl(optimizer = "bobyqa") else lmerControl(calc.derivs = FALSE)
    return(lmer(formula, data, REML = FALSE, control = control))
  }
  control <- glmerControl(optimizer = "bobyqa", tolPwrss = if (precise) 1e-13 else 1e-7)
  glmer(formula, data, binomial, control = control)
}

row <- function(name) {
  start <- proc.time()[["elapsed"]]
  term <- if (name == "intercept_only") "1" else sprintf("scale(%s)", name)
  model <- suppressMessages(fit(reformulate(c(term, sprintf("(1 | %s)", factors)), "certainty")))
  slope <- if (term == "1") c(NA, NA) else coef(summary(model))[2, 1:2]
  sds <- sapply(VarCorr(model), attr, "stddev")
  sd_of <- function(factor) unname(sds[startsWith(names(sds), factor)][1])
  data.frame(
    predictor = name, aic = AIC(model), beta = slope[[1]], se = slope[[2]],
    sd_participant = sd_of("participant"), sd_condition = sd_of("condition"),
    singular = isSingular(model), seconds = proc.time()[["elapsed"]] - start
  )
}

write.csv(do.call(rbind, lapply(predictors, row)), row.names = FALSE)
