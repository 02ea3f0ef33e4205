"""Turn a file or a data frame into votes and truths. Read `vote_table` first."""
