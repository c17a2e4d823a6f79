# Freezes Gower distances from R's cluster::daisy in daisy.json. From this folder: Rscript daisy.R
library(cluster)

set.seed(1)
n <- 19
made <- data.frame(
  length = round(rnorm(n, 50, 10), 1),
  count = rpois(n, 4),
  moment = 1.7e9 + sample(1000, n),
  constant = 7,
  colour = factor(sample(c("red", "green", "blue"), n, TRUE)),
  # Its first, last and a middle level never occur.
  size = ordered(sample(c("S", "M", "XL"), n, TRUE), c("XS", "S", "M", "L", "XL", "XXL"))
)
gappy <- as.data.frame(lapply(made, function(column) replace(column, sample(n, 4), NA)))

listed <- function(cells) paste0("[", paste(cells, collapse = ", "), "]")
quoted <- function(x) listed(ifelse(is.na(x), "null", paste0('"', x, '"')))
numbers <- function(x) listed(ifelse(is.na(x), "null", sprintf("%.17g", x)))
object <- function(fields, gap = " ") {
  paste0("{", paste0('"', names(fields), '": ', fields, collapse = paste0(",", gap)), "}")
}

case <- function(table, weights = rep(1, ncol(table))) {
  object(gap = "\n", c(
    columns = object(sapply(table, function(x) if (is.factor(x)) quoted(x) else numbers(x)), "\n"),
    ordinal = object(sapply(Filter(is.ordered, table), function(x) quoted(levels(x)))),
    weights = numbers(weights),
    condensed = numbers(as.vector(daisy(table, metric = "gower", weights = weights)))
  ))
}

cases <- c(
  flower = case(flower),
  complete = case(made),
  gappy = case(gappy),
  # daisy gives NA where the shared columns weigh 0.5 or less in all.
  weighted = case(gappy, c(2, 0.75, 9, 1, 3, 1.25)),
  left_out = case(made, c(2, 0.5, 0, 1, 3, 0))
)
source <- paste0(
  '"R ', getRversion(), ", cluster ", packageVersion("cluster"), "; flower is that package's data set", '"'
)
writeLines(object(c(source = source, cases = object(cases, "\n")), "\n"), "daisy.json")
