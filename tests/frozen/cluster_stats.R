# Writes cluster_stats.json: what fpc::cluster.stats says of three of R's data sets.
# Needs Debian's r-cran-fpc. Run from this folder: Rscript cluster_stats.R

numbers <- function(x) {
  if (is.matrix(x)) return(paste0("[", paste(apply(x, 1, numbers), collapse = ","), "]"))
  paste0("[", paste(ifelse(is.na(x), "null", sprintf("%.15g", x)), collapse = ","), "]")
}
object <- function(fields, indent = "") {
  lines <- paste0(indent, ' "', names(fields), '": ', unlist(fields), collapse = ",\n")
  paste0("{\n", lines, "\n", indent, "}")
}

case <- function(X, labels, method) {
  stats <- fpc::cluster.stats(dist(X, method), labels)
  kept <- c(
    "cluster.size", "diameter", "average.distance", "separation.matrix", "ave.between.matrix",
    "clus.avg.silwidths", "avg.silwidth", "dunn", "ch"
  )
  object(lapply(c(list(X = as.matrix(X), labels = labels), stats[kept]), numbers), " ")
}
cut <- function(X, k) cutree(hclust(dist(X), "average"), k)

writeLines(object(list(
  euclidean = case(USArrests, cut(USArrests, 7), "euclidean"),
  manhattan = case(swiss, cut(swiss, 5), "manhattan"),
  chebyshev = case(trees, rep(1:3, length.out = nrow(trees)), "maximum")
)), "cluster_stats.json")
