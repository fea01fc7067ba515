//! Runs futures side by side. These poll every future each time, so they need no waker.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

/// Gives whether the future has ended.
fn step<F: Future>(future: Pin<&mut F>, output: &mut Option<F::Output>, context: &mut Context) -> bool {
    if output.is_none()
        && let Poll::Ready(ready) = future.poll(context)
    {
        *output = Some(ready);
    }
    output.is_some()
}

pub async fn join<A: Future, B: Future>(a: A, b: B) -> (A::Output, B::Output) {
    let (mut a, mut b, mut first, mut second) = (pin!(a), pin!(b), None, None);
    poll_fn(|context| {
        let has_ended = step(a.as_mut(), &mut first, context) & step(b.as_mut(), &mut second, context);
        has_ended.then(|| first.take().zip(second.take())).flatten().map_or(Poll::Pending, Poll::Ready)
    })
    .await
}

pub async fn join_all<F: Future>(futures: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let mut futures: Vec<_> = futures.into_iter().map(|it| (Box::pin(it), None)).collect();
    poll_fn(|context| {
        let left = futures.iter_mut().map(|(future, output)| usize::from(!step(future.as_mut(), output, context)));
        if left.sum::<usize>() == 0 { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
    futures.into_iter().filter_map(|(_, output)| output).collect()
}
