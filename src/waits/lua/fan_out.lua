-- Releases the next batch of a closed round.
-- ARGV: the format, the round's name
-- Reply: "more" or "done"
if answered then return answered end
proceed_even_if_full()
return answer(continue_fan_out(ARGV[2]) and 'more' or 'done')
