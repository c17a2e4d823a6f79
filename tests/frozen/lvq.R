# Freezes the prototypes that R's class package learns in lvq.json. From this folder: Rscript lvq.R
set.seed(1)
n <- 45
y <- factor(rep(0:2, length.out = n))
X <- round(cbind(rnorm(n, as.integer(y)), rnorm(n, y == 1)), 2)
start <- list(x = X[1:9, ], cl = y[1:9])
# The order of two epochs under NumPy's RandomState(0), from 0.
order <- c(
  30, 37, 27, 4, 10, 25, 28, 11, 38, 31, 29, 20, 41, 2, 43, 18, 15, 22, 16, 40, 8, 13, 5, 17, 32, 14, 35, 7,
  34, 1, 26, 12, 33, 24, 6, 23, 36, 21, 19, 9, 39, 42, 3, 0, 44, 25, 2, 16, 33, 8, 44, 27, 13, 21, 20, 43, 29,
  41, 12, 37, 22, 19, 40, 18, 14, 39, 6, 3, 30, 7, 38, 1, 24, 26, 42, 9, 4, 15, 17, 5, 36, 0, 34, 28, 11, 35,
  23, 10, 31, 32
)

# Each function draws its rows with `sample`, which is replaced by that order.
learnt <- function(rule, ...) {
  environment(rule) <- list2env(list(sample = function(...) order + 1), parent = asNamespace("class"))
  rule(X, y, start, niter = length(order), alpha = 0.1, ...)$x
}
# Its window bounds the ratio of squared distances; this one is Kohonen's 0.3, which bounds that of distances.
ratio <- (0.7 / 1.3)^2
win <- (1 - ratio) / (1 + ratio)
results <- list(
  X = X,
  lvq1 = learnt(class::lvq1),
  olvq1 = learnt(class::olvq1),
  lvq2.1 = learnt(class::lvq2, win = win),
  lvq3 = learnt(class::lvq3, win = win, epsilon = 0.2)
)
listed <- function(cells) paste0("[", paste(cells, collapse = ", "), "]")
fields <- sapply(results, function(rows) listed(apply(rows, 1, function(row) listed(sprintf("%.15g", row)))))
writeLines(c("{", paste0(' "', names(fields), '": ', fields, c(",", ",", ",", ",", "")), "}"), "lvq.json")
