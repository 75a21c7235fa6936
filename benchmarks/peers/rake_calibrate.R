# Time the survey package's raking on a folder's tables, from data frame to weights.
suppressMessages(library(survey))
folder <- commandArgs(trailingOnly = TRUE)[1]
respondents <- read.csv(file.path(folder, "respondents.csv"))
targets <- read.csv(file.path(folder, "targets.csv"))

rake_once <- function(people) {
  margins <- split(targets, targets$variable)
  totals <- nrow(people)
  for (margin in margins) {
    name <- margin$variable[1]
    people[[name]] <- factor(people[[name]], levels = margin$category)
    totals <- c(totals, nrow(people) * margin$proportion[-1])
  }
  design <- svydesign(ids = ~1, weights = rep(1, nrow(people)), data = people)
  weights(calibrate(design, reformulate(names(margins)), totals, calfun = "raking"))
}

times <- c()
while (sum(times) < 2) {
  times <- c(times, system.time(raked <- rake_once(respondents))[["elapsed"]])
}
writeBin(as.numeric(raked), file.path(folder, "weights.bin"))
cat(min(times), "R calibrate\n")
