# Freezes mclust's log-likelihoods for its 14 models, and lavaan's Gaussian for rows with missing cells, in
# mclust.json. From this folder: Rscript mclust.R
library(mclust)
set.seed(1)
group <- function(n, mean) sweep(matrix(rnorm(4 * n), n) %*% (diag(4) + matrix(rnorm(16, sd = 0.4), 4)), 2, mean, "+")
means <- rbind(c(0, 0, 0, 0), c(4, 1, 0, -2), c(0, 4, 3, 1))
X <- round(rbind(group(60, means[1, ]), 0.6 * group(40, means[2, ]), group(50, means[3, ])), 2)

# The start is round Gaussians of equal weight at `means`, which belongs to every model.
densities <- apply(means, 1, function(mean) dmvnorm(X, mean, diag(4)))
z <- densities / rowSums(densities)
control <- emControl(tol = c(1e-14, 1e-14), itmax = c(1e5, 1e5))
models <- mclust.options("emModelNames")
one_step <- function(model) {
  estep(X, model, mstep(X, model, z, control = control)$parameters)$loglik
}
converged <- function(model) me(X, model, z, control = control)$loglik
# Under VVE, mclust fits the axes without the volumes, which is not the likeliest way. So its parameters are frozen too.
vve <- me(X, "VVE", z, control = control)
vve_likelihood <- estep(X, "VVE", vve$parameters)$loglik

holes <- X
holes[runif(length(X)) < 0.2] <- NA
holes[, 1] <- X[, 1]
colnames(holes) <- letters[1:4]
gaussian <- lavaan::sem("a ~~ b + c + d\n b ~~ c + d\n c ~~ d", as.data.frame(holes), missing = "ml")
moments <- lavaan::fitted(gaussian)

listed <- function(cells) paste0("[", paste(cells, collapse = ", "), "]")
numbers <- function(values) listed(ifelse(is.na(values), "null", sprintf("%.13g", values)))
rows <- function(values) listed(apply(values, 1, numbers))
fields <- c(
  X = rows(X),
  means = rows(means),
  models = listed(paste0('"', models, '"')),
  one_step = numbers(sapply(models, one_step)),
  converged = numbers(sapply(models, converged)),
  n_parameters = numbers(sapply(models, nMclustParams, d = 4, G = 3)),
  vve_weights = numbers(vve$parameters$pro),
  vve_means = rows(t(vve$parameters$mean)),
  vve_covariances = listed(apply(vve$parameters$variance$sigma, 3, rows)),
  vve_likelihood = sprintf("%.13g", vve_likelihood),
  holes = rows(holes),
  holes_mean = numbers(moments$mean),
  holes_covariance = rows(moments$cov),
  holes_likelihood = sprintf("%.13g", lavaan::logLik(gaussian))
)
ends <- c(rep(",", length(fields) - 1), "")
writeLines(c("{", paste0(' "', names(fields), '": ', fields, ends), "}"), "mclust.json")
