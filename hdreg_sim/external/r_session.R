# The R end of r_session.py. A line on stdin says that a request is in the exchange file, and the
# marker on stdout that the reply has taken its place.
local(envir = new.env(parent = baseenv()), {
  marker <- commandArgs(trailingOnly = TRUE)[1]
  exchange <- file.path(tempdir(), "hdreg_sim-exchange")
  kinds <- c("null", "double", "logical", "integer", "character", "list", "keep", "kept")
  kept <- NULL
  loaded <- list()

  # A value is its kind, its shape, and its entries in column order. A list has its names first.
  read_value <- function(file) {
    head <- readBin(file, "integer", 2)
    shape <- readBin(file, "integer", head[2])
    count <- prod(shape)
    words <- function() `Encoding<-`(readBin(file, "character", count), "UTF-8")
    value <- switch(kinds[head[1]],
      null = NULL,
      double = readBin(file, "double", count),
      logical = readBin(file, "logical", count),
      integer = readBin(file, "integer", count),
      character = words(),
      list = {
        keys <- words()
        items <- lapply(keys, function(key) read_value(file))
        if (any(nzchar(keys))) names(items) <- keys
        items
      },
      keep = kept <<- read_value(file),
      kept = kept
    )
    if (length(shape) > 1) dim(value) <- shape
    value
  }

  write_value <- function(value, file) {
    begin <- function(kind, shape) writeBin(c(match(kind, kinds), length(shape), shape), file)
    if (isS4(value) || is.data.frame(value)) value <- as.matrix(value)
    shape <- if (is.null(dim(value))) length(value) else as.integer(dim(value))
    if (is.null(value)) {
      begin("null", integer())
    } else if (is.numeric(value) || is.logical(value)) {
      begin("double", shape)
      writeBin(as.double(value), file)
    } else if (is.character(value)) {
      begin("character", length(value))
      writeBin(enc2utf8(as.character(value)), file, useBytes = TRUE)
    } else if (is.list(value) && !is.object(value)) {
      keys <- if (is.null(names(value))) character(length(value)) else names(value)
      begin("list", length(value))
      writeBin(enc2utf8(keys), file, useBytes = TRUE)
      for (item in value) write_value(item, file)
    } else {
      stop("it returned an object of class ", class(value)[1], "; return numbers, or a list of them")
    }
  }

  parsed <- function(name, text) {
    parse(text = text, keep.source = FALSE, srcfile = name, encoding = "UTF-8")
  }

  # The first arguments of all calls to some functions, where they are plain names or strings.
  named_in <- function(code, callees) {
    if (!is.recursive(code)) return(character())
    is_wanted <- is.call(code) && length(code) > 1 && is.name(code[[1]]) &&
      as.character(code[[1]]) %in% callees && !is.call(code[[2]])
    own <- if (is_wanted) as.character(code[[2]])
    unique(c(own, unlist(lapply(as.list(code), named_in, callees)), character()))
  }

  seed_with <- function(seed) set.seed(seed, "Mersenne-Twister", "Inversion", "Rejection")

  # R's own functions look for S3 methods in the global environment, so those in use go there.
  shown <- list(names = character())
  show_methods <- function(key) {
    if (identical(shown$key, key)) return()
    rm(list = intersect(shown$names, ls(globalenv())), envir = globalenv())
    home <- loaded[[key]]$home
    methods <- Filter(is.function, mget(grep(".", ls(home), fixed = TRUE, value = TRUE), home))
    list2env(methods, globalenv())
    shown <<- list(key = key, names = as.character(names(methods)))
  }

  described <- function(error) {
    call <- conditionCall(error)
    place <- if (is.call(call)) deparse(call, nlines = 1)
    is_ours <- is.null(place) || grepl("^(plug_in|parse|eval|write_value)\\(", place)
    paste0(conditionMessage(error), if (!is_ours) paste0(" (in ", place, ")"))
  }

  requests <- list(
    scan = function(name, text) {
      code <- parsed(name, text)
      text <- c("", unlist(lapply(code, deparse, control = "digits17")))
      if (any(grepl("base::source(", text, fixed = TRUE) | grepl("sys.source(", text, fixed = TRUE))) {
        stop(name, " must read other files with a plain source(), which we can watch", call. = FALSE)
      }
      packages <- named_in(code, c("library", "require", "::", ":::"))
      version_of <- function(package) {
        tryCatch(format(utils::packageVersion(package)), error = function(e) "")
      }
      list(
        code = text,
        sourced = named_in(code, "source"),
        versions = c(R.version.string, vapply(packages, version_of, ""))
      )
    },

    # Each plug-in has an environment of its own, where source() reads the files that were sent.
    load = function(key, sources, name, entry) {
      home <- new.env(parent = globalenv())
      home$source <- function(file, ...) {
        if (!is.character(file)) return(source(file, local = home))
        if (!file %in% names(sources)) {
          why <- paste0("cannot keep track of ", file, "; source() it outside any function")
          stop(errorCondition(why, file = file, class = "unsent"))
        }
        invisible(eval(parsed(file, sources[[file]]), home))
      }
      seed_with(1)
      unsent <- tryCatch({ home$source(name); NULL }, unsent = function(error) error$file)
      if (!is.null(unsent)) return(list(unsent = unsent))
      found <- get0(entry, home, mode = "function", inherits = FALSE)
      if (is.null(found)) stop(name, " defines no function '", entry, "'", call. = FALSE)
      loaded[[key]] <<- list(entry = found, home = home)
      is_required <- function(default) is.name(default) && !nzchar(default)
      list(formals = lapply(as.list(formals(args(found))), is_required))
    },

    # The arguments go by their names in `given`, so that a stored call does not hold the data.
    call = function(key, given, seed) {
      show_methods(key)
      seed_with(seed)
      symbols <- lapply(seq_along(given), function(i) call("[[", quote(given), i))
      names(symbols) <- names(given)
      plug_in <- loaded[[key]]$entry
      do.call("plug_in", symbols)
    }
  )

  in_exchange <- function(mode, use) {
    file <- file(exchange, mode, raw = TRUE)
    on.exit(close(file))
    use(file)
  }

  answer <- function() {
    request <- in_exchange("rb", read_value)
    warned <- character()
    note <- function(warning) {
      warned <<- c(warned, conditionMessage(warning))
      tryInvokeRestart("muffleWarning")
    }
    reply <- function(...) {
      found <- list(...)
      in_exchange("wb", function(file) write_value(c(found, list(warnings = warned)), file))
    }
    tryCatch(
      reply(value = withCallingHandlers(do.call(requests[[request[[1]]]], request[-1]), warning = note)),
      error = function(error) reply(error = described(error))
    )
    while (sink.number() > 0) sink()  # one that a failed fit left open would swallow the marker
  }

  input <- file("stdin", "r")
  repeat {
    cat(marker, exchange, "\n", sep = "")
    flush(stdout())
    if (length(readLines(input, 1)) == 0) break
    answer()
  }
  setwd(dirname(tempdir()))  # R tidies up through a shell, which needs a folder that still exists
})
