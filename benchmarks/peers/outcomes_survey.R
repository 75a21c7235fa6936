# Time the survey package on a folder's tables: raking, then each outcome's mean in each group.
suppressMessages(library(survey))
folder <- commandArgs(trailingOnly = TRUE)[1]
people <- read.csv(file.path(folder, "respondents.csv"))
targets <- read.csv(file.path(folder, "targets.csv"))
outcomes <- grep("^y[0-9]", names(people), value = TRUE)

times <- system.time({
  margins <- split(targets, targets$variable)
  totals <- nrow(people)
  for (margin in margins) {
    name <- margin$variable[1]
    people[[name]] <- factor(people[[name]], levels = margin$category)
    totals <- c(totals, nrow(people) * margin$proportion[-1])
  }
  design <- svydesign(ids = ~1, weights = rep(1, nrow(people)), data = people)
  raked <- calibrate(design, reformulate(names(margins)), totals, calfun = "raking")
  means <- svyby(reformulate(outcomes), ~group, raked, svymean)
})
# Time spent waiting for a busy machine is not held against it.
seconds <- min(times[["elapsed"]], times[["user.self"]] + times[["sys.self"]])
writeBin(as.numeric(c(coef(means), as.matrix(SE(means)))), file.path(folder, "answer.bin"))
cat(seconds, "R survey\n")
