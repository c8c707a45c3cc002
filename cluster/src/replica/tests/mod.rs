mod following;
mod leading;
mod story;
mod throttling;
