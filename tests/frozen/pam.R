# Write pam_rows.csv and pam_costs.csv, from this folder: Rscript pam.R
# It needs the package cluster (Debian's r-cran-cluster).

set.seed(1)
n <- 150
noise <- function() matrix(rnorm(3 * n), n)
sets <- list(
  blobs = matrix(rnorm(18, sd = 4), 6)[sample(6, n, replace = TRUE), ] + noise(),
  uniform = matrix(runif(3 * n, 0, 10), n),
  skewed = exp(noise()),
  ties = matrix(sample(0:5, 3 * n, replace = TRUE), n)
)
sets <- lapply(sets, round, 2)

cases <- expand.grid(
  k = c(1, 2, 3, 6, 12, 30), metric = c("euclidean", "manhattan"), set = names(sets), stringsAsFactors = FALSE
)
cost <- function(k, metric, set) n * cluster::pam(sets[[set]], k, metric = metric)$objective[["swap"]]
cases$cost <- mapply(cost, cases$k, cases$metric, cases$set)

rows <- data.frame(set = rep(names(sets), each = n), do.call(rbind, sets))
write.csv(rows, "pam_rows.csv", row.names = FALSE, quote = FALSE)
write.csv(cases, "pam_costs.csv", row.names = FALSE, quote = FALSE)
