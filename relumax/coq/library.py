"""The lemmas, in Coq, that the translated steps apply."""

MAXIMA = r"""
(* Tools for the proof. Coq checks them like the rest, and the statement uses none of them. *)

Lemma shift f c a b a' b' :
  0 <= c -> a = f + c * a' -> b = f + c * b' -> Rmax a b = f + c * Rmax a' b'.
Proof.
  intros C -> ->. rewrite <- RmaxRmult by exact C.
  unfold Rmax. destruct (Rle_dec (c * a') (c * b')), Rle_dec; lra.
Qed.

Lemma either_side a : 0 <= a \/ a <= 0.
Proof. lra. Qed.

Lemma unshifted a b : a = b -> a = 0 + 1 * b.
Proof. lra. Qed.

Lemma opened inner f' c' m f c t :
  inner = f' + c' * t -> (inner = f' + c' * t -> m = f + c * t) -> m = f + c * t.
Proof. auto. Qed.

(* A maximum depends neither on how its members are grouped, nor on those below another. *)

Inductive tree := Leaf (i : nat) | Fork (s t : tree).

Fixpoint top (l : list R) t :=
  match t with Leaf i => nth i l 0 | Fork s t => Rmax (top l s) (top l t) end.

Fixpoint leaves t := match t with Leaf i => [i] | Fork s t => leaves s ++ leaves t end.

Lemma top_le l t b : top l t <= b <-> forall i, In i (leaves t) -> nth i l 0 <= b.
Proof.
  induction t as [j | s S t T]; simpl; split.
  - intros H i [<- | []]. exact H.
  - auto.
  - intros H i I. pose proof (Rmax_l (top l s) (top l t)). pose proof (Rmax_r (top l s) (top l t)).
    apply in_app_or in I as [I | I]; [apply S | apply T]; auto; lra.
  - intros H. apply Rmax_lub; [apply S | apply T]; auto with datatypes.
Qed.

Definition has t := let all := leaves t in fun i => existsb (Nat.eqb i) all.

Lemma has_le l t i : has t i = true -> nth i l 0 <= top l t.
Proof.
  intros H. apply existsb_exists in H as [j [I E]]. apply Nat.eqb_eq in E as ->.
  apply (top_le l t); [lra | exact I].
Qed.

Definition covers (below : list (nat * nat)) s t :=
  forallb (fun i => has t i || existsb (fun p => Nat.eqb i (fst p) && has t (snd p)) below)%bool
    (leaves s).

Fixpoint ordered l (below : list (nat * nat)) :=
  match below with [] => True | (i, j) :: rest => nth i l 0 <= nth j l 0 /\ ordered l rest end.

Lemma covers_le l below s t : ordered l below -> covers below s t = true -> top l s <= top l t.
Proof.
  intros O C. apply top_le. intros i I. unfold covers in C. rewrite forallb_forall in C.
  specialize (C i I). apply Bool.orb_prop in C as [C | C]; [now apply has_le |].
  induction below as [| [j k] rest IH]; [discriminate |]. destruct O as [O O'].
  apply Bool.orb_prop in C as [C | C]; [| now apply IH].
  apply andb_prop in C as [E C]. apply Nat.eqb_eq in E as ->.
  apply (has_le l) in C. simpl in *. lra.
Qed.

Lemma regroup l s t below f c b a result :
  (covers below s t && covers [] t s)%bool = true -> b = top l t ->
  result = f + c * b -> ordered l below -> a = f + c * top l s -> a = result.
Proof.
  intros C -> -> O ->. apply andb_prop in C as [S T]. do 2 f_equal.
  apply Rle_antisym; [apply (covers_le l below) | apply (covers_le l [])]; simpl; auto.
Qed.
"""

ORDERS = r"""
(* The order check, as a program that is proved right and then run. Within one order of the
   numbers, each is a sum of gaps that are not negative, and the hinges that bend must cancel. *)

Inductive expr :=
  Zero | Var (i : nat) | Add (a b : expr) | Sub (a b : expr) | Opp (a : expr)
  | Mul (q : Q) (a : expr) | Max (a b : expr).

Definition real q :=
  match Qden q with xH => IZR (Qnum q) | d => IZR (Qnum q) / IZR (Zpos d) end.

Lemma real_Q2R q : real q = Q2R q.
Proof. destruct q as [n [d | d |]]; unfold real, Q2R; simpl; try reflexivity. lra. Qed.

Fixpoint eval (g : nat -> R) e :=
  match e with
  | Zero => 0 | Var i => g i | Add a b => eval g a + eval g b | Sub a b => eval g a - eval g b
  | Opp a => - eval g a | Mul q a => real q * eval g a | Max a b => Rmax (eval g a) (eval g b)
  end.

Fixpoint put (s : nat -> expr) e :=
  match e with
  | Zero => Zero | Var i => s i | Add a b => Add (put s a) (put s b)
  | Sub a b => Sub (put s a) (put s b) | Opp a => Opp (put s a) | Mul q a => Mul q (put s a)
  | Max a b => Max (put s a) (put s b)
  end.

Lemma eval_put g h s e : (forall i, eval h (s i) = g i) -> eval h (put s e) = eval g e.
Proof. intros H. induction e; simpl; auto; congruence. Qed.

Fixpoint dot (g : nat -> R) (v : list Q) :=
  match v with [] => 0 | q :: v => Q2R q * g O + dot (fun i => g (S i)) v end.

Fixpoint plus (u v : list Q) :=
  match u, v with [], _ => v | _, [] => u | p :: u, q :: v => Qred (p + q) :: plus u v end.

Definition times q (v : list Q) := map (Qmult q) v.
Definition minus u v := plus u (times (-1) v).
Fixpoint axis i := match i with O => [1%Q] | S i => 0%Q :: axis i end.
Definition rises (v : list Q) := forallb (Qle_bool 0) v.
Definition same u v := (rises (minus u v) && rises (minus v u))%bool.
Definition gaps (g : nat -> R) := forall i, 0 <= g i.

Lemma Q2R_red q : Q2R (Qred q) = Q2R q.
Proof. apply Qeq_eqR, Qred_correct. Qed.

Lemma dot_plus u : forall v g, dot g (plus u v) = dot g u + dot g v.
Proof.
  induction u; intros [| q v] g; cbn [plus dot]; try lra. rewrite IHu, Q2R_red, Q2R_plus. lra.
Qed.

Lemma dot_times q v : forall g, dot g (times q v) = Q2R q * dot g v.
Proof. induction v; intros g; simpl; [| rewrite IHv, Q2R_mult]; lra. Qed.

Lemma dot_minus g u v : dot g (minus u v) = dot g u - dot g v.
Proof. unfold minus. rewrite dot_plus, dot_times. lra. Qed.

Lemma dot_axis i : forall g, dot g (axis i) = g i.
Proof. induction i; intros g; simpl; [| rewrite IHi]; lra. Qed.

Lemma le_real p q : Qle_bool p q = true -> Q2R p <= Q2R q.
Proof. intros H. now apply Qle_Rle, Qle_bool_iff. Qed.

Lemma dot_rises v : forall g, gaps g -> rises v = true -> 0 <= dot g v.
Proof.
  induction v; intros g G H; simpl; [lra |]. apply andb_prop in H as [A H]. apply le_real in A.
  apply Rplus_le_le_0_compat; [apply Rmult_le_pos; [lra | apply G] |].
  apply IHv; [intros i; apply G | exact H].
Qed.

Lemma dot_le g u v : gaps g -> rises (minus u v) = true -> dot g v <= dot g u.
Proof. intros G H. apply (dot_rises _ g G) in H. rewrite dot_minus in H. lra. Qed.

Lemma dot_same g u v : gaps g -> same u v = true -> dot g u = dot g v.
Proof. intros G H. apply andb_prop in H as [A B]. apply Rle_antisym; now apply dot_le. Qed.

(* Hinges are weighted absolute values, since max(a, b) = (a + b + |a - b|) / 2. *)
Definition hinges := list (Q * list Q).

Fixpoint bent g (h : hinges) :=
  match h with [] => 0 | (w, v) :: h => Q2R w * Rabs (dot g v) + bent g h end.

Fixpoint insert w v (h : hinges) : hinges :=
  match h with
  | [] => [(w, v)]
  | (w', v') :: h => if same v v' then (Qred (w + w'), v') :: h else (w', v') :: insert w v h
  end.

Fixpoint merge q (h k : hinges) :=
  match h with [] => k | (w, v) :: h => insert (q * w) v (merge q h k) end.

Lemma bent_insert g w v h : gaps g -> bent g (insert w v h) = Q2R w * Rabs (dot g v) + bent g h.
Proof.
  intros G. induction h as [| [w' v'] h IH]; [reflexivity |]. cbn [insert].
  destruct (same v v') eqn:E; cbn [bent]; [| lra].
  rewrite (dot_same g v v' G E), Q2R_red, Q2R_plus. lra.
Qed.

Lemma bent_merge g q h k : gaps g -> bent g (merge q h k) = Q2R q * bent g h + bent g k.
Proof.
  intros G. induction h as [| [w v] h IH]; simpl; [lra |].
  rewrite bent_insert, IH, Q2R_mult by exact G. lra.
Qed.

Fixpoint lead (v : list Q) :=
  match v with [] => 1%Q | q :: v => if Qeq_bool q 0 then lead v else q end.

Lemma lead_nonzero v : ~ (lead v == 0)%Q.
Proof.
  induction v as [| q v IH]; simpl; [discriminate |].
  destruct (Qeq_bool q 0) eqn:E; [exact IH | now apply Qeq_bool_neq].
Qed.

Definition size q := if Qle_bool 0 q then q else Qopp q.

Lemma size_abs q : Q2R (size q) = Rabs (Q2R q).
Proof.
  unfold size. destruct (Qle_bool 0 q) eqn:E.
  - apply le_real in E. rewrite Rabs_pos_eq; lra.
  - assert (Q2R q < Q2R 0).
    { apply Qlt_Rlt, Qnot_le_lt. rewrite <- Qle_bool_iff. congruence. }
    rewrite Q2R_opp, Rabs_left; lra.
Qed.

Definition normal := option (list Q * hinges).
Definition means g (n : normal) r :=
  match n with Some (v, h) => r = dot g v + bent g h | None => True end.

Definition mixed (a : normal) q (b : normal) : normal :=
  match a, b with
  | Some (u, h), Some (v, k) => Some (plus u (times q v), merge q k h) | _, _ => None
  end.

Definition larger (a b : normal) : normal :=
  match a, b with
  | Some (u, []), Some (v, []) =>
      let d := minus u v in
      if rises d then a else if rises (minus v u) then b else
      Some (times (1 # 2) (plus u v), [((1 # 2) * size (lead d), times (/ lead d) d)%Q])
  | _, _ => None
  end.

Lemma mixed_means g a q b r s t :
  gaps g -> means g a r -> means g b s -> t = r + Q2R q * s -> means g (mixed a q b) t.
Proof.
  intros G. destruct a as [[u h] |], b as [[v k] |]; simpl; auto. intros -> -> ->.
  rewrite dot_plus, dot_times, bent_merge by exact G. lra.
Qed.

Lemma larger_means g a b r s :
  gaps g -> means g a r -> means g b s -> means g (larger a b) (Rmax r s).
Proof.
  intros G. destruct a as [[u [|]] |], b as [[v [|]] |]; try exact (fun _ _ => I).
  cbn [means bent larger]. intros -> ->. destruct (rises (minus u v)) eqn:U.
  { apply (dot_le g _ _ G) in U. simpl. apply Rmax_left. lra. }
  destruct (rises (minus v u)) eqn:V.
  { apply (dot_le g _ _ G) in V. simpl. apply Rmax_right. lra. }
  cbn [means bent]. pose proof (lead_nonzero (minus u v)) as N.
  rewrite !dot_times, Q2R_mult, size_abs, Rmult_assoc, <- Rabs_mult, <- Rmult_assoc, <- Q2R_mult.
  rewrite (Qeq_eqR _ _ (Qmult_inv_r _ N)), dot_plus, dot_minus.
  unfold Rmax, Rabs. destruct Rle_dec, Rcase_abs; lra.
Qed.

Fixpoint normalised e : normal :=
  match e with
  | Zero => Some ([], []) | Var i => Some (axis i, [])
  | Add a b => mixed (normalised a) 1 (normalised b)
  | Sub a b => mixed (normalised a) (-1) (normalised b)
  | Opp a => mixed (Some ([], [])) (-1) (normalised a)
  | Mul q a => mixed (Some ([], [])) q (normalised a)
  | Max a b => larger (normalised a) (normalised b)
  end.

Lemma normalised_means g e : gaps g -> means g (normalised e) (eval g e).
Proof.
  intros G. assert (Z : means g (Some ([], [])) 0) by (simpl; lra).
  induction e; cbn [normalised eval].
  - exact Z.
  - simpl. rewrite dot_axis. lra.
  - apply (mixed_means _ _ _ _ _ _ _ G IHe1 IHe2). lra.
  - apply (mixed_means _ _ _ _ _ _ _ G IHe1 IHe2). lra.
  - apply (mixed_means _ _ _ _ _ _ _ G Z IHe). lra.
  - apply (mixed_means _ _ _ _ _ _ _ G Z IHe). rewrite real_Q2R. lra.
  - now apply larger_means.
Qed.

Definition vanishes e :=
  match normalised e with
  | Some (v, h) => (same v [] && forallb (fun p => Qeq_bool (fst p) 0) h)%bool | None => false
  end.

Lemma vanishes_zero g e : gaps g -> vanishes e = true -> eval g e = 0.
Proof.
  intros G. pose proof (normalised_means g e G) as M. unfold vanishes.
  destruct (normalised e) as [[v h] |]; [| discriminate]. intros H. apply andb_prop in H as [V H].
  simpl in M. rewrite M, (dot_same g _ _ G V). clear M. simpl.
  induction h as [| [w u] h IH]; simpl; [lra |]. apply andb_prop in H as [W H].
  apply Qeq_bool_eq, Qeq_eqR in W. simpl in W. rewrite W. specialize (IH H). lra.
Qed.

(* At a fork one of two gaps is the larger, and is written as the other plus a new gap. *)
Inductive cases := Done | Either (i j : nat) (a b : cases).

Definition above i j := put (fun k => if Nat.eqb k i then Add (Var i) (Var j) else Var k).

Fixpoint passes c e :=
  match c with
  | Done => vanishes e
  | Either i j a b =>
      (negb (Nat.eqb j i) && passes a (above i j e) && passes b (above j i e))%bool
  end.

Lemma above_zero g i j e :
  gaps g -> Nat.eqb j i = false -> g j <= g i ->
  (forall h, gaps h -> eval h (above i j e) = 0) -> eval g e = 0.
Proof.
  intros G N L H. rewrite <- (H (fun k => if Nat.eqb k i then g i - g j else g k)).
  - symmetry. apply eval_put. intros k. destruct (Nat.eqb k i) eqn:E; simpl; [| now rewrite E].
    apply Nat.eqb_eq in E as ->. rewrite N, Nat.eqb_refl. lra.
  - intros k. destruct (Nat.eqb k i); [lra | apply G].
Qed.

Lemma passes_zero c : forall e, passes c e = true -> forall g, gaps g -> eval g e = 0.
Proof.
  induction c as [| i j a A b B]; simpl; intros e H g G; [now apply vanishes_zero |].
  apply andb_prop in H as [H Hb]. apply andb_prop in H as [N Ha]. apply Bool.negb_true_iff in N.
  destruct (Rle_dec (g j) (g i)).
  - apply (above_zero g i j); auto.
  - apply (above_zero g j i); auto; [now rewrite Nat.eqb_sym | lra].
Qed.

Lemma lifted l : exists t, gaps (fun i => nth i l 0 + t).
Proof.
  induction l as [| a l [t T]].
  - exists 0. intros [| i]; simpl; lra.
  - exists (Rmax t (- a)). pose proof (Rmax_l t (- a)). pose proof (Rmax_r t (- a)).
    intros [| i]; simpl; [| specialize (T i); simpl in T]; lra.
Qed.

Lemma by_orders l c e :
  passes c (put (fun i => Sub (Var i) (Var (length l))) e) = true ->
  eval (fun i => nth i l 0) e = 0.
Proof.
  intros H. destruct (lifted l) as [t T]. etransitivity; [| exact (passes_zero _ _ H _ T)].
  symmetry. apply eval_put. intros i. simpl. rewrite (nth_overflow l 0 (le_n _)). lra.
Qed.
"""
