# A doxa client for R, with the packages httr and jsonlite.
#
#   source("examples/doxa.R")
#   Sys.setenv(DOXA_TOKEN = "...")   # better, put it in ~/.Renviron
#   result <- doxa_run("raking", respondents = my_frame, targets = "targets.csv", bounds = c(0.3, 3))
#   result$finding
#   result$tables$weights
#   doxa_save(result, "report.html")

# Runs an analysis and waits for it. A table is a data frame or the paths of files, and a
# parameter is any value: columns = list(estimate = "judgment"), say.
doxa_run <- function(kind, ...) {
  given <- Filter(Negate(is.null), list(...))
  analyses <- doxa_json("GET", "/v1/analyses")$analyses
  tables <- unlist(lapply(analyses$tables[analyses$kind == kind], `[[`, "name"))
  parts <- Map(doxa_parts, names(given), given, names(given) %in% tables)
  # The key keeps a repeated request from making a second job.
  key <- paste(basename(tempfile("")), format(Sys.time(), "%s%OS6"))
  job <- doxa_json(
    "POST", sprintf("/v1/analyses/%s/jobs", kind), httr::add_headers("Idempotency-Key" = key),
    body = do.call(c, unname(parts)), encode = "multipart"
  )
  while (job$state %in% c("queued", "running")) {
    job <- doxa_json("GET", job$links$self, httr::add_headers(Prefer = "wait=30"))
  }
  # If the job failed, this stops with the reason.
  result <- doxa_json("GET", job$links$result)
  for (text in result$warnings) warning(text, call. = FALSE)
  # JSON, unlike read.csv, keeps an id such as 007 as text.
  links <- stats::setNames(sub("csv$", "json", result$tables$link), result$tables$name)
  result$tables <- lapply(links, function(link) as.data.frame(doxa_json("GET", link)))
  c(result, list(id = job$id, links = job$links))
}

# Saves a result's report, or its bundle if the file's name ends in .zip.
doxa_save <- function(result, file) {
  link <- if (endsWith(file, ".zip")) result$links$bundle else result$links$report
  writeBin(httr::content(doxa_request("GET", link), "raw"), file)
}

doxa_parts <- function(name, value, is_table) {
  if (is.data.frame(value)) {
    file <- tempfile(fileext = ".json")
    # digits = NA keeps 15 digits, as write.csv does. The default would round to 4 places.
    jsonlite::write_json(value, file, digits = NA, na = "null", rownames = FALSE)
    value <- file
  }
  parts <- if (is_table) {
    lapply(value, httr::upload_file)
  } else if (is.character(value) && length(value) == 1 && is.null(names(value))) {
    list(value)
  } else {
    if (!is.null(names(value))) value <- as.list(value)
    list(as.character(jsonlite::toJSON(value, auto_unbox = TRUE, digits = NA, na = "null")))
  }
  stats::setNames(parts, rep(name, length(parts)))
}

doxa_json <- function(...) {
  jsonlite::fromJSON(httr::content(doxa_request(...), "text", encoding = "UTF-8"))
}

doxa_request <- function(method, path, ...) {
  url <- paste0(Sys.getenv("DOXA_SERVER", "http://127.0.0.1:8000"), path)
  token <- httr::add_headers(Authorization = paste("Bearer", Sys.getenv("DOXA_TOKEN")))
  repeat {
    response <- httr::VERB(method, url, token, ...)
    if (!httr::http_error(response)) return(response)
    text <- httr::content(response, "text", encoding = "UTF-8")
    detail <- if (jsonlite::validate(text)) jsonlite::fromJSON(text)$detail else text
    # The server is busy, or is downloading a vector space.
    wait <- httr::headers(response)[["retry-after"]]
    if (is.null(wait)) stop(detail, call. = FALSE)
    message(detail)
    Sys.sleep(as.numeric(wait))
  }
}
