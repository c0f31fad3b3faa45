# dynConfiR's side: Rscript dynconfir.R TASK [ARGUMENT ...]. Prints "RESULT <JSON>".

suppressPackageStartupMessages(library(dynConfiR))

FITTING_PRECISION <- formals(fitRTConf)$precision

# JSON is written by hand, so that nothing but the peer has to be installed.
json_numbers <- function(x) {
  text <- ifelse(is.finite(x), sprintf("%.17g", x), "NaN")
  if (length(x) == 1) text else paste0("[", paste(text, collapse = ", "), "]")
}

json_object <- function(fields) {
  pairs <- sprintf('"%s": %s', names(fields), sapply(fields, json_numbers))
  paste0("{", paste(pairs, collapse = ", "), "}")
}

timing <- function(expression) {
  spent <- system.time(expression)
  list(wall = spent[["elapsed"]], cpu = spent[["user.self"]] + spent[["sys.self"]])
}

# One choice and one rating at a time: with scalar arguments, d2DSD takes its fast path.
log_density <- function(rt, choice, rating, p) {
  edges <- c(-Inf, p$c1, p$c2, p$c3, Inf)
  log(d2DSD(
    rt, c("lower", "upper")[choice + 1], edges[rating + 1], edges[rating + 2],
    a = p$a, v = p$v, t0 = p$t0, z = p$w, sz = p$sw, sv = p$sv, st0 = p$st0,
    tau = p$tau, lambda = p$lam, precision = FITTING_PRECISION
  ))
}

time_density <- function(trials, reference, ...) {
  params <- list(sw = 0, st0 = 0)
  for (pair in strsplit(c(...), "=")) params[[pair[1]]] <- as.numeric(pair[2])
  trials <- read.csv(trials)
  cells <- split(trials, trials[c("choice", "rating")], drop = TRUE)
  timings <- replicate(5, simplify = FALSE, timing(
    for (cell in cells) log_density(cell$rt, cell$choice[1], cell$rating[1], params)
  ))
  rows <- read.csv(reference)
  checked <- sapply(split(rows, seq_len(nrow(rows))), function(row) {
    log_density(row$rt, row$choice, row$rating, row)
  })
  best <- timings[[which.min(sapply(timings, `[[`, "wall"))]]
  json_object(c(best, list(reference = checked)))
}

time_fit <- function(file, ...) {
  rows <- subset(read.csv(file), participant == 1)
  trials <- with(rows, data.frame(condition = SOA, stimulus, response, rt, rating = disc_rating))
  set.seed(1)
  spent <- timing(fit <- fitRTConf(trials, "2DSD", restr_tau = "simult_conf", ...))
  json_object(c(spent, loglik = -fit$negLogLik, k = fit$k))
}

tasks <- list(
  version = function() sprintf('"%s"', packageVersion("dynConfiR")),
  density = time_density,
  fit_by_default = time_fit,
  fit_from_one_start = function(file, evaluations) {
    time_fit(
      file,
      fixed = list(sym_thetas = TRUE, z = 0.5, sz = 0, st0 = 0),
      grid_search = FALSE,
      opts = list(nAttempts = 1, nRestarts = 1, maxfun = as.integer(evaluations))
    )
  }
)

arguments <- commandArgs(trailingOnly = TRUE)
result <- do.call(tasks[[arguments[1]]], as.list(arguments[-1]))
cat("\nRESULT ", result, "\n", sep = "")
